"""The recipe of `sonar_fcn`."""
