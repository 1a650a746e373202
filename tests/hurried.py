import runpy

runpy.run_module("chaos.hurried", run_name="__main__")
