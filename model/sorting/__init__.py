"""External sorting of more records than fit in memory, for the data split and accessor variety."""
