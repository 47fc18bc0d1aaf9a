description: One word does the same on up to 65 qubits or pairs.
word:
  bits: 128
  fields: {opcode: 4, target: 30, control: 30, mask: 64}
addressing: mask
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
