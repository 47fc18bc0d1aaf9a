description: Room for chips ten times today's, with fine values.
word:
  bits: 48
  fields: {first: 16, second: 16, value: 16}
  signed: value
