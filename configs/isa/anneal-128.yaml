description: So wide that rounding plays no part.
word:
  bits: 128
  fields: {first: 48, second: 48, value: 32}
  signed: value
