"""What Covey asks of the machine that it runs on: settings, folders and files."""
