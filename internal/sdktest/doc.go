// Package sdktest checks killchain's codecs and HTTP client against the
// providers' own SDKs. It is a separate module so that killchain does not
// depend on them.
package sdktest
