"""A finished run: in memory, in its folder, and opened again beside its inputs."""
