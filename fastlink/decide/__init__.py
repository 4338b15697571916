"""From weighed candidates to links, or to clusters."""
