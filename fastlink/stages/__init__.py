"""The stages as tasks over partitions. The statistics that they call never see more than one."""
