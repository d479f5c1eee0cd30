from collocus.cli import main

main()
