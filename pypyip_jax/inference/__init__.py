"""The search, the chains, devices and memory: the only place that compiles and schedules."""
