description: Britt and Humble's CISC, with the QFT and a round of error correction as macros.
word:
  bits: 64
  fields: {opcode: 4, target: 30, control: 30}
addressing: pair
macros: [qft, surface_round]
opcodes:
  system: 0
  operand: 1
  rz: 2
  rx: 3
  sx: 4
  x: 5
  h: 6
  cx: 7
  cz: 8
  ecr: 9
  rzz: 10
  measure: 11
  reset: 12
  measure_reset: 13
  delay: 14
  barrier: 15
