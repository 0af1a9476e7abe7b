from benchmarks.online.command import main

main()
