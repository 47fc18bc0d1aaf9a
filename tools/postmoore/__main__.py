from postmoore.cli import main

main(prog_name="postmoore")
