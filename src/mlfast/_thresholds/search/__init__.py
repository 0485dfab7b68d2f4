"""The searches behind the methods of `calibrate`."""
