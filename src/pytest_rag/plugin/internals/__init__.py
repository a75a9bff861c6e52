"""Every use of a private or undocumented part of pytest or xdist. A test holds that."""
