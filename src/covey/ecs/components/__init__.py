"""What may be a component, and how a packed class lies in memory."""
