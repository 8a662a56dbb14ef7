"""Reading posts: files, columns, texts, pictures and named datasets."""
