"""How good and how fast a parser is: scores, intervals, calibration, speed and error analysis."""
