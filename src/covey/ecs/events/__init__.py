"""Events, signals, and the subscriptions that both give."""
