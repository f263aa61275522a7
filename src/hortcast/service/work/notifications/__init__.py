"""What the service tells people and other programs by itself: briefings, alerts, sensors and a sign of life."""
