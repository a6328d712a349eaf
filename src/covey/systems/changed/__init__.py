"""`where(changed=...)`: finding changes by comparing with a kept copy, so no write needs a hook."""
