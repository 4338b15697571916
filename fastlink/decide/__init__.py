"""The sixth stage: from weighed candidates to links, under the one-to-one rule."""
