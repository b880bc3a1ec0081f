"""The job queue, and where a stage runs: in this process, in one of its own, or in the GPU call."""
