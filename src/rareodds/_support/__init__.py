"""What every layer uses: errors, findings, results, pickling, memory, threads and progress."""
