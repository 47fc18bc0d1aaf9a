description: Hardware that nobody has named. An imported log stands here unless it is given a target.
