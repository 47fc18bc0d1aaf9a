description: The word of Britt and Humble (2017). Equal qubits set a bias, and others a coupler.
word:
  bits: 64
  fields: {first: 27, second: 27, value: 10}
  signed: value
