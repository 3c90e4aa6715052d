# Answers one request a line: FAMILY ROWS COLUMNS FILE SIZE..., with one line of 0-based columns for each panel.
suppressMessages({library(glmnet); library(praznik)})

requests <- file("stdin", "r")
while (length(line <- readLines(requests, 1))) {
    words <- strsplit(line, "\t")[[1]]
    family <- words[1]
    rows <- as.integer(words[2])
    columns <- as.integer(words[3])
    sizes <- as.integer(words[-(1:4)])
    table <- matrix(readBin(words[4], "double", file.size(words[4]) / 8), rows)
    X <- table[, 1:columns]
    y <- table[, -(1:columns)]

    if (family %in% c("MRMR", "JMI")) {
        bins <- lapply(1:columns, function(j) structure(as.integer(X[, j]) + 1L, levels = c("a", "b", "c", "d", "e"), class = "factor"))
        picks <- get(family)(list2DF(setNames(bins, 1:columns)), factor(y), max(sizes), threads = 1)$selection
        for (k in sizes) cat(head(picks, k) - 1, "\n")
    } else {
        weights <- rep(1, rows)
        if (family == "cox") y <- cbind(time = rank(y[, 1], ties.method = "min"), status = y[, 2])
        if (family %in% c("binomial", "multinomial")) {
            classes <- as.integer(factor(y))
            weights <- 1 / tabulate(classes)[classes]
            y <- diag(max(classes))[classes, ]
        }
        fit <- suppressWarnings(glmnet(
            X, y, family, weights, type.multinomial = "grouped",
            dfmax = max(sizes) + 5, pmax = min(columns, 400), lambda.min.ratio = 0.01
        ))
        squares <- if (is.list(fit$beta)) Reduce(`+`, lapply(fit$beta, `^`, 2)) else fit$beta^2
        active <- Matrix::colSums(squares > 0)
        for (k in sizes) {  # The k largest coefficients at the first penalty that lets k in.
            step <- c(which(active >= k), length(active))[1]
            cat(head(order(-squares[, step]), min(k, active[step])) - 1, "\n")
        }
    }
    flush(stdout())
}
