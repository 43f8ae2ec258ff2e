"""All that opens the model files and the pickles of earlier releases, and nothing else."""
