runtime: java
