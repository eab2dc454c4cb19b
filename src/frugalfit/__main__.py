from frugalfit.cli import main

main()
