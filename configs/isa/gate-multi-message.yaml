description: Britt and Humble's gate in several messages, each with one qubit or argument.
word:
  bits: 64
  fields: {opcode: 4, target: 60}
addressing: serial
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
