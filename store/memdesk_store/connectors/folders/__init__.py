"""Memory folders on this machine: their health, their repositories, and where they have moved."""
