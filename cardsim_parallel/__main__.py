from cardsim_parallel.cli import main

main()
