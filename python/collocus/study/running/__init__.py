"""Making a study's runs, by a driver or by the jobs of an array, and judging their failures."""
