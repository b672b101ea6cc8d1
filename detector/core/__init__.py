"""What the detectors of touches and of avatars share."""
