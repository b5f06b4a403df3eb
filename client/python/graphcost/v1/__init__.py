"""The messages of the service, which the build generates from its schemas."""
