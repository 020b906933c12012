"""What outlives a sweep: the home folder, MLflow's runs and registry, and the formats of stored records."""
