from fastlink.cli.process import run

run()
