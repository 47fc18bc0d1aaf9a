description: IBM's calibration snapshot of its 127-qubit Sherbrooke, behind an assumed controller.
qpu:
  backend: sherbrooke
