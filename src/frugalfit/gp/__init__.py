"""Gaussian processes. The notation is that of Rasmussen and Williams, Gaussian Processes for Machine Learning (2006).

    y       the m labels, scaled to about mean 0 and variance 1
    k, K    the kernel, and its m x m matrix on the labelled rows
    k*      the kernel between a new row and the labelled rows
    C       K + diag(noise variances), the covariance of y
    L       the Cholesky factor of C
    alpha   C^-1 y, the dual coefficients
    U       the upper triangle of C^-1 - alpha alpha', with its diagonal halved. A change dC changes the negative log
            marginal likelihood by sum(U * dC)
    r       the distance between two rows, in length scales

A `Regression` has three parts: a `Hyperprior` over covariances, which are sums of `kernels` on views of the rows; a
`Likelihood`; and the rows' `Inputs`. Fitted, it is a `GaussianProcess`. `Posterior` conditions on any kernel matrix.
"""
