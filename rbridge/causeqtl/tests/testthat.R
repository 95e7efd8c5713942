testthat::test_check("causeqtl")
