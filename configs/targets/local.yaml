description: The machine on which postmoore is started
host: {}
