description: Half the paper's size. It reaches every qubit of P16 and Z12, with coarse values.
word:
  bits: 32
  fields: {first: 13, second: 13, value: 6}
  signed: value
