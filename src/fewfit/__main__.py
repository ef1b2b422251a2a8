from fewfit.cli import main

main()
