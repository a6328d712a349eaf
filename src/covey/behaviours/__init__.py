"""Components with logic of their own, and the gentle despawn. The public names are in `covey`."""
