description: A compact word, with fewer qubits and coarser angles.
word:
  bits: 32
  fields: {opcode: 4, target: 14, control: 14}
addressing: pair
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
