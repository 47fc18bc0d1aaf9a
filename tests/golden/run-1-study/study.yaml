targets:
  box: {price: 1000, storage: {capacity: 2PB, tiers: {scratch: /scratch}}}
experiments:
  squares: {kind: toy.square, targets: box, x: [2, 3]}
  total: {kind: toy.total, records: {from: squares}}
  chip: {kind: noc.run, elements: 20}
