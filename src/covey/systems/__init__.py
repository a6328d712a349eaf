"""Systems: their parameters, their schedule and the clock. The public names are in `covey`."""
