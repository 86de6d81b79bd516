"""Memory that the host and the device address by pointer: SVM and USM."""
