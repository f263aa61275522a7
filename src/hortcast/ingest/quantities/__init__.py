"""From series to a site: conversion, arithmetic, choosing, assembly and cross-checks."""
