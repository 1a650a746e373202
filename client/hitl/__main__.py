from hitl.cli import main

main(prog_name="hitl")
