from causeqtl.cli import main

main()
